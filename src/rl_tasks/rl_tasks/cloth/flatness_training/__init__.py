"""Trains and checks the network that estimates a cloth's coverage. No real picture is used."""
