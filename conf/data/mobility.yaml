# Huq and Cleland (1990): the Bangladesh Fertility Survey. Downloaded.
name: mobility
