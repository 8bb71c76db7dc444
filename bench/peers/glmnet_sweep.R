# A full two-class path, to 1%, for each column of y on the others and their knockoffs:
# glmnet_sweep.R FOLDER ROWS
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
arguments <- commandArgs(TRUE)
x <- read_matrix(file.path(arguments[1], "x"), as.integer(arguments[2]))
y <- read_matrix(file.path(arguments[1], "y"), as.integer(arguments[2]))

time_path <- function(j) {
  design <- x[, -c(j, j + ncol(y))]  # left out of the time
  best_time(function() {
    suppressWarnings(glmnet::glmnet(design, y[, j], family = "binomial", lambda.min.ratio = 0.01))
  }, budget = 0)$seconds
}
invisible(time_path(1))  # loads the package's code
report("glmnet", seconds = sum(sapply(seq_len(ncol(y)), time_path)))
