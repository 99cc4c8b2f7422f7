"""Facts from messages: asking a model, and believing only what the user's words bear out."""
