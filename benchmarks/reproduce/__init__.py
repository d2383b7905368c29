"""The experiments of both papers, and the page that reports them."""
