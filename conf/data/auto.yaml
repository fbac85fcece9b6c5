# StatLib, as edited by James, Witten, Hastie and Tibshirani.
name: auto_mpg
target: mpg
