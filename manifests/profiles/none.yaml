# A second baseline. Whatever difference it shows is noise.
name: none
