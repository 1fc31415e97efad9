"""A decoded message -> tokens and traits -> vocabulary and matrices."""
