# Breiman and Friedman (1985).
name: calif_air_poll
target: ozone.level
