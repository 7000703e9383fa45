// Converts between the energy meter's structs and the objects that src/base/addon/ describes.
#pragma once

#include <napi.h>

#include <memory>

#include "core/energy/account.hpp"

namespace jobgauge::addon {

// Reads a `NativeMeter`.
std::vector<energy::CounterSpec> counters_of(const Napi::Object& meter);

// Opens what a `NativeAccount` describes.
std::unique_ptr<energy::Account> open_account(const Napi::Object& account,
                                              std::shared_ptr<energy::Meter> meter);

// Sets `energy` in a `Totals`, unless there is none.
void add_energy(const Napi::Object& totals, const energy::Usages& usages);

}  // namespace jobgauge::addon
