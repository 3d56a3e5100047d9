"""python -m convexsvm"""

from convexsvm.cli import main

raise SystemExit(main())
