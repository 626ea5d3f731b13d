"""What a command and its MCP tool share: the steps that join features, and the text that both show."""
