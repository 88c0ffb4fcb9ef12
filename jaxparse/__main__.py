from jaxparse.cli import main

raise SystemExit(main())
