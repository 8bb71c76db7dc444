# A two-class lasso path: glmnet.R FOLDER ROWS BUDGET
# A sparse X comes as the arrays of its CSC form. Writes a row of penalty, threshold and
# coefficients for each point to "fit".
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
arguments <- commandArgs(TRUE)
input <- function(name) file.path(arguments[1], name)
read_vector <- function(name) drop(read_matrix(input(name), 1))
rows <- as.integer(arguments[2])
x <- if (file.exists(input("indptr"))) {
  starts <- read_vector("indptr")
  Matrix::sparseMatrix(i = read_vector("indices"), p = starts, x = read_vector("x"), index1 = FALSE,
                       dims = c(rows, length(starts) - 1))
} else {
  read_matrix(input("x"), rows)
}
y <- read_vector("y")
penalties <- read_vector("penalties")

timed <- best_time(function() glmnet::glmnet(x, y, family = "binomial", lambda = penalties),
                   as.numeric(arguments[3]))
fit <- timed$result
writeBin(c(rbind(fit$lambda, -fit$a0, as.matrix(fit$beta))), input("fit"))
report("glmnet", seconds = timed$seconds)
