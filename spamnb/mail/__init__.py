"""Stores -> raw bytes -> decoded headers and text. Nothing here knows any statistics."""
