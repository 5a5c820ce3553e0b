apiVersion: v2
name: sallyport
description: The MCP server between an AI agent and its security appliances
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [mcp, safeguard, safeline]
