#!/usr/bin/env python3
from geniusfilter.cli import main

if __name__ == "__main__":
    main()
