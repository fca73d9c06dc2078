// What the readers refuse to go beyond. docs/formats.md lists these.
#pragma once

#include <cstddef>

namespace feeler::corpus_limits {

inline constexpr std::size_t input_bytes = 8 << 20;  ///< of one input, and of one whole sequence
inline constexpr std::size_t sequence_steps = 100'000;
inline constexpr std::size_t folder_depth = 32;
inline constexpr std::size_t folder_name_bytes = 128 << 20;  ///< names are held to be sorted
inline constexpr std::size_t line_bytes = 4 << 20;
inline constexpr std::size_t title_lines = 10;
/// At a file's start. They show its format and its notation.
inline constexpr std::size_t sample_bytes = 64 << 10;
inline constexpr std::size_t heading_bytes = 4096;  ///< of a table's line of headings
inline constexpr std::size_t table_columns = 1024;  ///< the rest of a row is not read

/// Compressed data may grow to inflate_allowance, plus inflate_ratio times its own size.
inline constexpr std::size_t inflate_allowance = 16 << 20;
inline constexpr std::size_t inflate_ratio = 200;

inline constexpr std::size_t blf_object_bytes = 16 << 20;  ///< containers too, packed and unpacked
inline constexpr std::size_t message_bytes = 1 << 20;      ///< of an ISO-TP or DoIP message
inline constexpr std::size_t channels = 32;                ///< that carry the board's CAN id
inline constexpr std::size_t tcp_streams = 4096;           ///< followed at once
inline constexpr std::size_t tcp_held_bytes = 32 << 20;    ///< out of order or in unfinished messages

}  // namespace feeler::corpus_limits
