#include "hinge/export.hpp"

namespace ordhinge::hinge {
namespace {

// A piece, divided by its exported form.
double piece_factor(const Design& design, const Piece& piece) {
  if (piece.kind == Piece::kOne || piece.kind == Piece::kAt) return 1;
  return piece.unit / design.features[piece.feature].scale;
}

void export_factor(const Design& design, const Model& model, Index j, Exported& out) {
  const Feature& feature = design.features[j];
  const int count = feature.shape.levels;
  const Level* levels = &design.levels[feature.first_level];
  const double* effects = &model.values[model.first_level() + feature.first_level];
  double weight = 1e-300, average = 0;
  for (int k = 0; k < count; ++k) weight += levels[k].weight;
  for (int k = 0; k < count; ++k) average += levels[k].weight / weight * effects[k];
  const auto effect = [&](int k) { return levels[k].weight > 0 ? effects[k] : average; };
  for (int k = 1; k < count; ++k) {
    const double contrast = effect(k) - effect(0);
    out.knots.insert(out.knots.end(), {0, 0}),
        out.slopes.insert(out.slopes.end(), {0, contrast, 0});
    out.averages.push_back(levels[k].weight / weight * contrast);
  }
  out.missing.push_back(effect(count) - average);
  for (double& threshold : out.thresholds) threshold -= effect(0);
}

void export_number(const Design& design, const Model& model, Index j, bool every_average,
                   Exported& out) {
  const Feature& feature = design.features[j];
  const Knots knots = model.knots[j];
  const double left = design.in_input_units(j, knots.left);
  out.knots.insert(out.knots.end(), {left, std::max(left, design.in_input_units(j, knots.right))});
  double average = 0, at_median = 0;
  const auto add = [&](const Piece& piece, double slope) {
    if (slope == 0 || !(every_average || feature.marker >= 0)) return;
    average += slope * design.mean(piece), at_median += slope * piece(feature.median);
  };
  for (int slot = 0; slot < kSlots; ++slot) {
    out.slopes.push_back(model.values[kSlots * j + slot] / feature.scale);
    add(feature.piece(j, knots, slot), model.values[kSlots * j + slot]);
  }
  for (Index k = 0; k < Index(model.extras.size()); ++k) {
    const Extra& extra = model.extras[k];
    if (!extra.is_product() && extra.first.feature == j)
      add(extra.first, model.values[model.first_extra() + k]);
  }
  out.averages.push_back(average);
  if (feature.marker < 0) return out.missing.push_back(0);
  const double marked = model.values[kSlots * feature.marker + kRight];
  out.missing.push_back(at_median + marked - average);
}

}  // namespace

Exported export_model(const Design& design, const Model& model, bool every_average) {
  Exported out;
  out.thresholds.assign(model.values.begin() + model.slope_count(), model.values.end());
  for (Index j = 0; j < design.input.features; ++j) {
    design.features[j].is_factor() ? export_factor(design, model, j, out)
                                   : export_number(design, model, j, every_average, out);
  }
  const double* coefficient = model.values.data() + model.first_extra();
  for (const Extra& extra : model.extras) {
    out.weights.push_back(*coefficient++ * piece_factor(design, extra.first) *
                          piece_factor(design, extra.second));
  }
  return out;
}

ExportedPiece export_piece(const Design& design, const Piece& piece) {
  const Feature& feature = design.features[piece.feature];
  const Index column = feature.column;
  const bool marker = piece.feature != column;
  if (marker && piece.kind == Piece::kFall) return {column, "present", 0, 0, 0, 1};
  if (marker || (feature.is_factor() && piece.low == float(feature.shape.levels))) {
    return {column, "missing", 0, 0, 1, 0};
  }
  const double factor = piece_factor(design, piece), mean = design.mean(piece) / factor;
  const double as_trained = feature.is_factor() ? 0 : piece(feature.median) / factor;
  const double blank = feature.blank_weight > 0 ? as_trained : mean;
  if (feature.is_factor()) return {column, "equal", piece.low, piece.low, blank, mean};
  const char* step = piece.low == feature.minimum()   ? "at most"
                     : piece.low == feature.maximum() ? "at least"
                                                      : "equal";
  return {column,
          piece.kind == Piece::kAt     ? step
          : piece.kind == Piece::kRise ? "rise"
                                       : "fall",
          design.in_input_units(column, piece.low),
          design.in_input_units(column, piece.high),
          blank,
          mean};
}

}  // namespace ordhinge::hinge
