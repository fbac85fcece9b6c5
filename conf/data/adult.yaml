# Kohavi and Becker (1996): income in the 1994 US census. Downloaded.
name: adult
target: income
