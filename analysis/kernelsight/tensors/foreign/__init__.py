"""Other array libraries, as far as models use them."""
