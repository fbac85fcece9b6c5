# Anderson (1976).
name: nottem
time: month
target: temperature
