apiVersion: v2
name: memthru
description: An OpenAI-compatible memory proxy
type: application
version: 0.2.0
appVersion: "0.2.0"
keywords: [llm, memory, openai, proxy]
