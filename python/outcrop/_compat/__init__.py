"""What rknnlite.api and rknn.api share. It uses only the vendor's C API."""
