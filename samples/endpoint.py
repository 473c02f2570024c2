"""The command line that the samples share: a scripted model by default, a real one on request."""

import argparse
import os
import sys

from openai import AsyncOpenAI

from onrecord.plugins.testing import ScriptedModel


def choose_model(description: str | None, script: ScriptedModel) -> tuple[str, AsyncOpenAI]:
    """The model's name and an OpenAI client for it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", help="run on this real model; the key is read from OPENAI_API_KEY")
    parser.add_argument("--base-url", help="an OpenAI-compatible endpoint, such as http://127.0.0.1:11434/v1")
    options = parser.parse_args()
    if options.model is None:
        if options.base_url:
            parser.error("--base-url needs --model")
        print("Model: scripted. Its replies are fixed, and show nothing about real models.\n")
        return "scripted", script.openai_client()
    print(f"Model: {options.model}\n")
    return options.model, AsyncOpenAI(base_url=options.base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none")


def sampling(client: AsyncOpenAI) -> dict[str, int]:
    """Small local models ramble without these limits, which OpenAI's reasoning models cannot work under."""
    return {} if client.base_url.host == "api.openai.com" else {"temperature": 0, "max_tokens": 100}


def ask_person(question: str) -> bool:
    if not sys.stdin.isatty():
        print(f"{question} No terminal to ask on, so the sample answers yes.")
        return True
    return input(f"{question} [y/N] ").strip().lower() == "y"
