"""The tuner: lift a program's constants, try many variants of them, and write the best back as source."""
