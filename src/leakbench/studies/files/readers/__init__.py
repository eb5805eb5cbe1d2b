"""One reader a format. They run in a worker process, which alone imports their libraries."""
