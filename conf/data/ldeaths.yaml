# Diggle (1990).
name: uk_lung_deaths
time: month
target: ldeaths
