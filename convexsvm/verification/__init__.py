"""The certificate of an answer that someone else found, and what is wrong with it."""
