"""Does a representation predict a target?"""
