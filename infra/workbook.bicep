// The workbook: one panel for each query.

param name string
param location string
param workspaceResourceId string

var panels = [
  { title: 'Findings over time', view: 'timechart', query: loadTextContent('queries/findings-over-time.kql') }
  { title: 'Unsupported authorizations', view: 'table', query: loadTextContent('queries/unsupported-authorizations.kql') }
  { title: 'Blocked numbers', view: 'table', query: loadTextContent('queries/blocked-numbers.kql') }
  { title: 'Gate decisions', view: 'table', query: loadTextContent('queries/gate-decisions.kql') }
  { title: 'Summaries', view: 'table', query: loadTextContent('queries/recent-summaries.kql') }
  { title: 'The summary with the id given above', view: 'table', query: loadTextContent('queries/reassemble-summary.kql') }
]

var parameters = {
  type: 9
  name: 'parameters'
  content: {
    version: 'KqlParameterItem/1.0'
    style: 'pills'
    parameters: [
      {
        id: guid('TimeRange')
        version: 'KqlParameterItem/1.0'
        name: 'TimeRange'
        label: 'Time range'
        type: 4
        isRequired: true
        value: { durationMs: 86400000 }
        typeSettings: {
          allowCustom: true
          selectableValues: map([1, 24, 168, 720], hours => { durationMs: hours * 3600000 })
        }
      }
      {
        id: guid('SummaryId')
        version: 'KqlParameterItem/1.0'
        name: 'SummaryId'
        label: 'Summary id'
        type: 1
        value: ''
        // The value is pasted into a query, so it may only be an id.
        typeSettings: {
          paramValidationRules: [{ regExp: '^([0-9a-f]{32})?$', match: true, message: 'An id is 32 hex digits.' }]
        }
      }
    ]
  }
}

var queries = [
  for (panel, index) in panels: {
    type: 3
    name: 'panel-${index}'
    content: {
      version: 'KqlItem/1.0'
      title: panel.title
      query: panel.query
      visualization: panel.view
      size: 0
      queryType: 0
      resourceType: 'microsoft.operationalinsights/workspaces'
      crossComponentResources: [workspaceResourceId]
      timeContextFromParameter: 'TimeRange'
    }
  }
]

resource workbook 'Microsoft.Insights/workbooks@2023-06-01' = {
  name: guid(workspaceResourceId, 'workbook')
  location: location
  kind: 'shared'
  properties: {
    displayName: '${name}: summaries, numbers and permissions'
    category: 'workbook'
    sourceId: workspaceResourceId
    serializedData: string({ version: 'Notebook/1.0', items: concat([parameters], queries) })
  }
}
