"""What happened inside the kernel, and what did finding out cost?"""
