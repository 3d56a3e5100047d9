"""What a program gets from its derived dual: the printed steps, a certificate, an exact answer."""
