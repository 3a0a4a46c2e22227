"""What rknnlite.api and rknn.api share."""
