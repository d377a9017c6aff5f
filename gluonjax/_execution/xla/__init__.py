"""The engine that compiles a program for one device."""
