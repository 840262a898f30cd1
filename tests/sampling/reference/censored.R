# Writes censored.csv (R 4, survival 3): survreg's Weibull fits to the synthetic files beside it.
# The parameters have SciPy's names, and the intervals are Wald's, on the logarithms.
# Usage: Rscript tests/sampling/reference/censored.R
library(survival)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
read <- function(name) read.csv(file.path(here, paste0(name, ".csv")))
described <- function(fit) {
  logs <- c(c = -log(fit$scale), scale = coef(fit)[[1]])
  se <- sqrt(rev(diag(vcov(fit))))
  data.frame(parameter = names(logs), estimate = exp(logs), se = exp(logs) * se,
             low = exp(logs - 1.96 * se), high = exp(logs + 1.96 * se))
}
by_units <- function(name) described(survreg(Surv(time, failed) ~ 1, read(name), weights = units))
cases <- list(
  daily_intervals = described(survreg(Surv(last_ok, found_failed, type = "interval2") ~ 1, read("daily_intervals"))),
  readouts = by_units("readouts"),
  few_failures = by_units("few_failures")
)
rows <- cbind(file = rep(names(cases), each = 2), do.call(rbind, cases))
write.csv(rows, file.path(here, "censored.csv"), row.names = FALSE)
