"""OpenAI's shapes as they travel: requests, replies, event streams, and the habits of known apps."""
