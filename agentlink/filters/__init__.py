"""Shell output in, shorter text out. The entry point is `shorten.shorten`; see docs/filter-rules.md."""
