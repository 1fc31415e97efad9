"""Give one message its verdict and its class, and explain them."""
