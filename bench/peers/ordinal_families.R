# One ordinal model by one peer: ordinal_families.R FOLDER ROWS BUDGET PACKAGE FAMILY FORM.
# FOLDER holds x and y, and groups or penalties where the package needs them. FORM is "parallel" or
# "nonparallel". Coefficients are reported with the package's own signs.
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
arguments <- commandArgs(TRUE)
package <- arguments[4]
need(package)
suppressMessages(library(package, character.only = TRUE))
read <- function(name, rows = 1) drop(read_matrix(file.path(arguments[1], name), rows))
x <- read("x", as.integer(arguments[2]))
y <- read("y")
classes <- ordered(y)
family <- c(cumulative = "cumulative", adjacent = "acat", stopping = "sratio", continuation = "cratio")[[arguments[5]]]
parallel <- arguments[6] == "parallel"
timed <- function(work) best_time(function() suppressWarnings(work()), as.numeric(arguments[3]))

if (package == "ordinalNet") {
  penalties <- read("penalties")
  fit <- timed(function() ordinalNet(x, classes, family = family, nonparallelTerms = !parallel, lambdaVals = penalties))
  report(package, seconds = fit$seconds, log_likelihood = fit$result$loglik)
} else if (package == "VGAM") {
  fit <- timed(function() vglm(classes ~ x, get(family)(parallel = parallel)))
  report(package, seconds = fit$seconds, log_likelihood = logLik(fit$result))
} else if (package == "ordinal") {
  groups <- factor(read("groups"))
  fit <- timed(function() clmm(classes ~ x + (1 | groups), nAGQ = 11))
  report(package, seconds = fit$seconds, log_likelihood = fit$result$logLik)
} else {
  fit <- timed(function() orm.fit(x, y, compstats = FALSE))
  report(package, seconds = fit$seconds, log_likelihood = -tail(fit$result$deviance, 1) / 2)
}
