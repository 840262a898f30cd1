# Writes r.json: synthetic samples, and what R says of them. Run `Rscript make.R` in this folder.
set.seed(1)
numbers <- function(x) sprintf("[%s]", toString(sprintf("%.17g", x)))
object <- function(fields) sprintf("{%s}", paste(sprintf('"%s": %s', names(fields), fields), collapse = ",\n"))
pair <- function(test) numbers(c(test$statistic, test$p.value))

one <- function(x) object(c(
  x = numbers(x),
  shapiro_wilk = pair(shapiro.test(x)),
  pearson = pair(nortest::pearson.test(x)),
  kolmogorov_smirnov = pair(suppressWarnings(ks.test(x, "pnorm", mean(x), sd(x)))),
  anderson_darling = pair(nortest::ad.test(x)),
  cramer_von_mises = pair(suppressWarnings(nortest::cvm.test(x)))
))
several <- function(x) {
  mardia <- psych::mardia(x, plot = FALSE)
  shrink <- 1 - 1 / nrow(x)  # psych divides the covariance by n - 1, and Mardia by n.
  object(c(
    x = sprintf("[%s]", toString(apply(x, 1, numbers))),
    mardia_skewness = numbers(c(mardia$b1p / shrink^3, mardia$p.skew)),
    mardia_kurtosis = numbers(c(mardia$b2p / shrink^2, mardia$p.kurt)),
    energy = numbers(energy::mvnorm.e(x))
  ))
}
versions <- sapply(c("nortest", "energy", "psych"), function(name) paste(name, packageVersion(name)))
cat(object(c(
  made_with = sprintf('"%s; %s"', R.version.string, toString(versions)),
  univariate = object(c(
    tiny = one(rnorm(9)), small = one(rnorm(40)), skewed = one(rgamma(120, 3)), mild = one(rt(60, 8)),
    rounded = one(round(rnorm(300, 50, 4))), outlier = one(c(rnorm(150), 30)), large = one(round(rnorm(1800), 2))
  )),
  multivariate = object(c(
    normal = several(matrix(rnorm(120), 40)), skewed = several(matrix(rexp(300), 150)),
    wide = several(matrix(rt(240, 5), 30))
  )),
  # A path through every piece of Stephens' formulas.
  bent = object(sapply(
    c(a = 0.13, b = 0.2, c = 0.26, d = 0.4), function(bend) one(exp(bend * qnorm(ppoints(50))))
  ))
)), "\n", file = "r.json")
