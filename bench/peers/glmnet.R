# Two-class lasso paths: glmnet.R FOLDER ROWS BUDGET [sweep]
# Writes a row of penalty, threshold and coefficients for each point (of the first path) to "fit".
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
arguments <- commandArgs(TRUE)
input <- function(name) file.path(arguments[1], name)
x <- read_matrix(input("x"), as.integer(arguments[2]))
y <- read_matrix(input("y"), as.integer(arguments[2]))

if (length(arguments) == 3) {
  penalties <- drop(read_matrix(input("penalties"), 1))
  work <- function() list(glmnet::glmnet(x, y[, 1], family = "binomial", lambda = penalties))
} else {
  # Building each response's design is left out of the time.
  p <- ncol(y)
  designs <- lapply(seq_len(p), function(j) x[, -c(j, j + p)])
  work <- function() lapply(seq_len(p), function(j) {
    suppressWarnings(glmnet::glmnet(designs[[j]], y[, j], family = "binomial", nlambda = 25,
                                    lambda.min.ratio = 0.1, dfmax = 60))
  })
}
timed <- best_time(work, as.numeric(arguments[3]))
first <- timed$result[[1]]
writeBin(c(rbind(first$lambda, -first$a0, as.matrix(first$beta))), input("fit"))
report("glmnet", seconds = timed$seconds)
