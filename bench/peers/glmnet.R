# Two-class lasso paths. Arguments: a folder of inputs, the rows, and "path" or "sweep".
arguments <- commandArgs(TRUE)
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
input <- function(name) file.path(arguments[1], name)
rows <- as.integer(arguments[2])
x <- read_matrix(input("x"), rows)
y <- read_matrix(input("y"), rows)

if (arguments[3] == "path") {
  penalties <- read_matrix(input("penalties"), 1)[1, ]
  timed <- best_time(function() glmnet::glmnet(x, y[, 1], family = "binomial", lambda = penalties))
  writeBin(c(rbind(-timed$result$a0, as.matrix(timed$result$beta))), input("fit"))
  report("glmnet", seconds = timed$seconds)
} else {
  # Building each response's design is left out of the time.
  p <- ncol(y)
  designs <- lapply(seq_len(p), function(j) x[, -c(j, j + p)])
  fit <- function(j) {
    suppressWarnings(glmnet::glmnet(designs[[j]], y[, j], family = "binomial", nlambda = 25,
                                    lambda.min.ratio = 0.1, dfmax = 60))
  }
  timed <- best_time(function() lapply(seq_len(p), fit))
  first <- timed$result[[1]]
  writeBin(c(rbind(first$lambda, -first$a0, as.matrix(first$beta))), input("fit"))
  report("glmnet", seconds = timed$seconds)
}
