// Reads {name: query} as JSON on stdin, and prints {name: [diagnostic]} from Microsoft's KQL analyser.
require("@kusto/language-service-next/bridge.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.js");

const { GlobalState, KustoCode, Symbols } = Kusto.Language;

// The documented columns of the table that INTERNAL spans go to, as far as queries may use them.
const dependencies = Symbols.TableSymbol.From(
  "(TimeGenerated: datetime, Id: string, ParentId: string, OperationId: string, Name: string, Success: bool," +
    " DurationMs: real, AppRoleName: string, Properties: dynamic)",
).WithName("AppDependencies");
const globals = GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("workspace", [dependencies]));

function diagnostics(query) {
  const found = KustoCode.ParseAndAnalyze(query, globals).GetDiagnostics();
  return Array.from({ length: found.Count }, (_, index) => found.getItem(index).Message);
}

const queries = Object.entries(JSON.parse(require("fs").readFileSync(0, "utf8")));
console.log(JSON.stringify(Object.fromEntries(queries.map(([name, query]) => [name, diagnostics(query)]))));
