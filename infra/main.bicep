// Azure Monitor for onrecord: a workspace, Application Insights that takes Entra sign-ins only, a workbook and an alert.

@description('The start of every resource name.')
@minLength(3)
@maxLength(40)
param name string = 'onrecord'

param location string = resourceGroup().location

@description('The object id of the identity that the agent runs as. It may send telemetry, and nothing else.')
param publisherPrincipalId string

@allowed(['ServicePrincipal', 'User', 'Group'])
param publisherPrincipalType string = 'ServicePrincipal'

@description('How long spans and events, and the conversation text in them, are kept.')
@allowed([30, 60, 90, 120, 180, 270, 365, 550, 730])
param retentionInDays int = 90

@description('The resource ids of the action groups that the alert notifies. With none, it shows in the portal only.')
param actionGroupIds string[] = []

var monitoringMetricsPublisher = '3913510d-42f4-4e42-8a64-420c390055eb'

resource workspace 'Microsoft.OperationalInsights/workspaces@2023-09-01' = {
  name: '${name}-logs'
  location: location
  properties: {
    sku: { name: 'PerGB2018' }
    retentionInDays: retentionInDays
    features: { disableLocalAuth: true }
    // A daily cap would discard spans for the rest of the day.
    workspaceCapping: { dailyQuotaGb: -1 }
  }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: '${name}-insights'
  location: location
  kind: 'web'
  properties: {
    Application_Type: 'web'
    WorkspaceResourceId: workspace.id
    DisableLocalAuth: true
    RetentionInDays: retentionInDays
    // Ingestion sampling would drop summaries.
    SamplingPercentage: 100
  }
}

// Application Insights' tables do not follow the workspace's retention: each keeps 90 days unless it is told otherwise.
// Summaries are in AppDependencies and verdict events in AppTraces. The other two take the application's spans and errors.
var textTables = ['AppDependencies', 'AppTraces', 'AppRequests', 'AppExceptions']

@batchSize(1)
resource tables 'Microsoft.OperationalInsights/workspaces/tables@2022-10-01' = [
  for table in textTables: {
    parent: workspace
    name: table
    properties: { retentionInDays: retentionInDays, totalRetentionInDays: retentionInDays }
    dependsOn: [insights]
  }
]

resource publisher 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(insights.id, publisherPrincipalId, monitoringMetricsPublisher)
  scope: insights
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', monitoringMetricsPublisher)
    principalId: publisherPrincipalId
    principalType: publisherPrincipalType
  }
}

resource alert 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = {
  name: '${name}-unsupported-authorization'
  location: location
  kind: 'LogAlert'
  properties: {
    displayName: 'A summary claimed a permission that nobody gave'
    description: 'A draft summary held an unsupported authorization. The workbook shows the claim and whether it was withheld.'
    enabled: true
    severity: 2
    scopes: [workspace.id]
    evaluationFrequency: 'PT5M'
    // Longer than the frequency, so that spans that are ingested late are still seen.
    windowSize: 'PT15M'
    autoMitigate: true
    // A new workspace has no AppDependencies table to validate against until Application Insights has set it up.
    skipQueryValidation: true
    criteria: {
      allOf: [
        {
          query: loadTextContent('queries/unsupported-authorizations.kql')
          timeAggregation: 'Count'
          operator: 'GreaterThan'
          threshold: 0
          failingPeriods: { numberOfEvaluationPeriods: 1, minFailingPeriodsToAlert: 1 }
        }
      ]
    }
    actions: { actionGroups: actionGroupIds }
  }
  dependsOn: [insights]
}

module workbook 'workbook.bicep' = {
  name: '${name}-workbook'
  params: { name: name, location: location, workspaceResourceId: workspace.id }
}

@description('For [telemetry] connection_string. With local authentication off, it grants nothing by itself.')
output connectionString string = insights.properties.ConnectionString

@description('For onrecord trace --workspace.')
output workspaceId string = workspace.properties.customerId
