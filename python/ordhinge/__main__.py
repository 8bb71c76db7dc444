from ordhinge.cli import main

raise SystemExit(main())
