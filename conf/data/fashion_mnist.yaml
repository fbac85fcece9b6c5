# Xiao, Rasul and Vollgraf (2017). Downloaded.
name: fashion_mnist
