"""Time each stage beside its fastest peer. docs/performance.md says what each one compares."""
