# Garcia and others (2005).
name: bodyfat
target: DEXfat
