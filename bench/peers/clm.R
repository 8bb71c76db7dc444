# The unpenalised cumulative-logit fit of a semicolon-separated file: clm.R FILE TARGET BUDGET
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("ordinal")
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], sep = ";")
y <- ordered(table[[arguments[2]]])
table[[arguments[2]]] <- NULL
timed <- best_time(function() suppressWarnings(ordinal::clm(y ~ ., data = table)), as.numeric(arguments[3]))
report("ordinal", seconds = timed$seconds, log_likelihood = timed$result$logLik)
