"""All that reads human language: words, sentences, values, dates and intents."""
