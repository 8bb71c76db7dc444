# Shared by the R peers: the same timer as timing.py, and the same way to report.

need <- function(...) {
  for (package in c(..., "jsonlite")) {
    if (!requireNamespace(package, quietly = TRUE)) {
      message("R package ", package, " is not installed")
      quit(status = 3)
    }
  }
}

# A matrix of doubles, written in column order.
read_matrix <- function(path, rows) matrix(readBin(path, "double", file.size(path) / 8), rows)

best_time <- function(work, budget = 1) {
  best <- Inf
  deadline <- as.numeric(Sys.time()) + budget
  repeat {
    start <- as.numeric(Sys.time())
    result <- work()
    end <- as.numeric(Sys.time())
    best <- min(best, end - start)
    if (end > deadline) return(list(seconds = best, result = result))
  }
}

report <- function(package, ...) {
  fields <- list(version = as.character(packageVersion(package)), ...)
  cat("\n", jsonlite::toJSON(fields, auto_unbox = TRUE, digits = NA), "\n", sep = "")
}
