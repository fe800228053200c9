"""What is this device really like?"""
