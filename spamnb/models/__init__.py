"""Arrays -> counts -> log scores, one small module a kind. Nothing here knows about mail."""
