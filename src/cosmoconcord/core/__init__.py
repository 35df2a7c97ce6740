"""The frozen data types that every other layer passes around."""
